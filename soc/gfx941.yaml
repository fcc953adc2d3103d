# The first stepping of MI300X.
extends: gfx942
