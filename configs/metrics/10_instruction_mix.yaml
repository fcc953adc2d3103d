# Instructions are counted per wavefront, not per lane.
only: [cdna]
block: {id: 10, alias: cu_ins, name: Instruction mix}

tables:
  - id: 1
    name: Overall instruction mix
    metrics:
      - key: valu_instructions
        name: VALU
        unit: instructions
        value: diff(SQ_INSTS_VALU, matrix_instructions)
        normalize: true
        except: [gfx908]
        about: Vector ALU instructions other than matrix instructions.
      - key: vmem_instructions
        name: VMEM
        unit: instructions
        value: {default: SQ_INSTS_VMEM, gfx90a: "diff(SQ_INSTS_VMEM, SQ_INSTS_FLAT_LDS_ONLY)"}
        normalize: true
        except: [gfx908]
        about: Vector loads, stores and atomics on global, generic or scratch memory.
      - key: lds_instructions
        name: LDS
        unit: instructions
        value: SQ_INSTS_LDS
        normalize: true
        about: Instructions for the LDS, which also serves shuffles between lanes.
      - key: matrix_instructions
        name: MFMA
        unit: instructions
        value: SQ_INSTS_MFMA
        normalize: true
        except: [gfx908]
        about: Instructions for the matrix cores.
      - key: salu_instructions
        name: SALU
        unit: instructions
        value: SQ_INSTS_SALU
        normalize: true
        about: Scalar ALU instructions, which compute what is the same for a whole wavefront.
      - key: smem_instructions
        name: SMEM
        unit: instructions
        value: SQ_INSTS_SMEM
        normalize: true
        about: Scalar memory instructions, mostly loads of kernel arguments and constants.
      - key: branch_instructions
        name: Branch
        unit: instructions
        value: SQ_INSTS_BRANCH
        normalize: true
        about: Jumps and branches, taken or not.

  - id: 2
    name: VALU arithmetic instruction mix
    except: [gfx908]
    metrics:
      - key: i32_instructions
        name: INT32
        unit: instructions
        value: SQ_INSTS_VALU_INT32
        normalize: true
        about: Vector instructions on 32-bit integers.
      - key: i64_instructions
        name: INT64
        unit: instructions
        value: SQ_INSTS_VALU_INT64
        normalize: true
        about: Vector instructions on 64-bit integers, often address arithmetic.
      - key: f16_add_instructions
        name: F16-ADD
        unit: instructions
        value: SQ_INSTS_VALU_ADD_F16
        normalize: true
        about: Vector additions and subtractions in half precision.
      - key: f16_mul_instructions
        name: F16-MUL
        unit: instructions
        value: SQ_INSTS_VALU_MUL_F16
        normalize: true
        about: Vector multiplications in half precision.
      - key: f16_fma_instructions
        name: F16-FMA
        unit: instructions
        value: SQ_INSTS_VALU_FMA_F16
        normalize: true
        about: Vector fused multiply-adds in half precision.
      - key: f16_trans_instructions
        name: F16-Trans
        unit: instructions
        value: SQ_INSTS_VALU_TRANS_F16
        normalize: true
        about: Vector roots, reciprocals, exponentials and the like in half precision.
      - key: f32_add_instructions
        name: F32-ADD
        unit: instructions
        value: SQ_INSTS_VALU_ADD_F32
        normalize: true
        about: Vector additions and subtractions in single precision.
      - key: f32_mul_instructions
        name: F32-MUL
        unit: instructions
        value: SQ_INSTS_VALU_MUL_F32
        normalize: true
        about: Vector multiplications in single precision.
      - key: f32_fma_instructions
        name: F32-FMA
        unit: instructions
        value: SQ_INSTS_VALU_FMA_F32
        normalize: true
        about: Vector fused multiply-adds in single precision.
      - key: f32_trans_instructions
        name: F32-Trans
        unit: instructions
        value: SQ_INSTS_VALU_TRANS_F32
        normalize: true
        about: Vector roots, reciprocals, exponentials and the like in single precision.
      - key: f64_add_instructions
        name: F64-ADD
        unit: instructions
        value: SQ_INSTS_VALU_ADD_F64
        normalize: true
        about: Vector additions and subtractions in double precision.
      - key: f64_mul_instructions
        name: F64-MUL
        unit: instructions
        value: SQ_INSTS_VALU_MUL_F64
        normalize: true
        about: Vector multiplications in double precision.
      - key: f64_fma_instructions
        name: F64-FMA
        unit: instructions
        value: SQ_INSTS_VALU_FMA_F64
        normalize: true
        about: Vector fused multiply-adds in double precision.
      - key: f64_trans_instructions
        name: F64-Trans
        unit: instructions
        value: SQ_INSTS_VALU_TRANS_F64
        normalize: true
        about: Vector roots and reciprocals in double precision.
      - key: conversion_instructions
        name: Conversion
        unit: instructions
        value: SQ_INSTS_VALU_CVT
        normalize: true
        about: Vector conversions from one data type to another.

  - id: 3
    name: VMEM instruction mix
    metrics:
      - key: global_instructions
        name: Global/Generic Instr
        unit: instructions
        value: TA_FLAT_WAVEFRONTS_sum
        normalize: true
        about: Memory instructions that take a plain pointer (the flat, global and scratch forms).
      - key: global_read_instructions
        name: Global/Generic Read
        unit: instructions
        value: TA_FLAT_READ_WAVEFRONTS_sum
        normalize: true
        about: Loads through a plain pointer.
      - key: global_write_instructions
        name: Global/Generic Write
        unit: instructions
        value: TA_FLAT_WRITE_WAVEFRONTS_sum
        normalize: true
        about: Stores through a plain pointer.
      - key: global_atomic_instructions
        name: Global/Generic Atomic
        unit: instructions
        value: TA_FLAT_ATOMIC_WAVEFRONTS_sum
        normalize: true
        about: Atomics through a plain pointer.
      - key: buffer_instructions
        name: Spill/Stack Instr
        unit: instructions
        value: TA_BUFFER_WAVEFRONTS_sum
        normalize: true
        about: >-
          Memory instructions that take a buffer descriptor. Compilers use them for spills and the
          stack, and tuned libraries for ordinary data.
      - key: buffer_coalescable_instructions
        name: Spill/Stack Coalesceable Instr
        unit: instructions
        value: TA_BUFFER_COALESCEABLE_WAVEFRONTS_sum
        normalize: true
        only: [gfx950]
        about: Buffer instructions whose lanes the address unit can merge.
      - key: buffer_read_instructions
        name: Spill/Stack Read
        unit: instructions
        value: TA_BUFFER_READ_WAVEFRONTS_sum
        normalize: true
        about: Loads through a buffer descriptor.
      - key: buffer_write_instructions
        name: Spill/Stack Write
        unit: instructions
        value: TA_BUFFER_WRITE_WAVEFRONTS_sum
        normalize: true
        about: Stores through a buffer descriptor.
      - key: buffer_atomic_instructions
        name: Spill/Stack Atomic
        unit: instructions
        value: TA_BUFFER_ATOMIC_WAVEFRONTS_sum
        normalize: true
        about: Atomics through a buffer descriptor.

  - id: 4
    name: MFMA arithmetic instruction mix
    except: [gfx908]
    metrics:
      - key: matrix_i8_instructions
        name: MFMA-I8
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_I8
        normalize: true
        about: Matrix instructions on 8-bit integers.
      - key: matrix_f8_instructions
        name: MFMA-F8
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_F8
        normalize: true
        except: [gfx90a]
        about: Matrix instructions on 8-bit floating-point numbers.
      - key: matrix_f16_instructions
        name: MFMA-F16
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_F16
        normalize: true
        about: Matrix instructions in half precision.
      - key: matrix_bf16_instructions
        name: MFMA-BF16
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_BF16
        normalize: true
        about: Matrix instructions in bfloat16.
      - key: matrix_f32_instructions
        name: MFMA-F32
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_F32
        normalize: true
        about: Matrix instructions in single precision.
      - key: matrix_f64_instructions
        name: MFMA-F64
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_F64
        normalize: true
        about: Matrix instructions in double precision.
      - key: matrix_f6f4_instructions
        name: MFMA-F6F4
        unit: instructions
        value: SQ_INSTS_VALU_MFMA_F6F4
        normalize: true
        only: [gfx950]
        about: Matrix instructions on 6-bit or 4-bit floating-point numbers.
