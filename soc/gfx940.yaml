# The first stepping of MI300A.
extends: gfx942
typical_model: MI300A
