only: [cdna]
block: {id: 11, alias: cu_pipe, name: Compute pipeline}

tables:
  - id: 1
    name: Speed of light
    except: [gfx908]
    metrics:
      - {key: pipe_valu_flops, same_as: valu_flops}
      - {key: pipe_valu_iops, same_as: valu_iops}
      - {key: pipe_matrix_f8_flops, same_as: matrix_f8_flops, except: [gfx90a]}
      - {key: pipe_matrix_bf16_flops, same_as: matrix_bf16_flops}
      - {key: pipe_matrix_f16_flops, same_as: matrix_f16_flops}
      - {key: pipe_matrix_f32_flops, same_as: matrix_f32_flops}
      - {key: pipe_matrix_f64_flops, same_as: matrix_f64_flops}
      - {key: pipe_matrix_f6f4_flops, same_as: matrix_f6f4_flops, only: [gfx950]}
      - {key: pipe_matrix_i8_iops, same_as: matrix_i8_iops, name: MFMA IOPs (INT8)}
      - key: valu_f16_flops
        name: VALU FLOPs (F16)
        unit: GFLOP/s
        value: valu_f16_ops / duration
        peak: $peak_valu_f16
        about: Rate of half-precision operations in the vector ALUs.
      - key: valu_f32_flops
        name: VALU FLOPs (F32)
        unit: GFLOP/s
        value: valu_f32_ops / duration
        peak: $peak_valu_f32
        about: Rate of single-precision operations in the vector ALUs.
      - key: valu_f64_flops
        name: VALU FLOPs (F64)
        unit: GFLOP/s
        value: valu_f64_ops / duration
        peak: $peak_valu_f64
        about: Rate of double-precision operations in the vector ALUs.

  - id: 2
    name: Pipeline statistics
    metrics:
      - {key: pipe_ipc, same_as: ipc}
      - key: issued_ipc
        name: IPC (Issued)
        unit: instructions/cycle
        value: >-
          (SQ_INSTS_VALU + SQ_INSTS_VMEM + SQ_INSTS_SALU + SQ_INSTS_SMEM + SQ_INSTS_LDS
          + SQ_INSTS_BRANCH + SQ_INSTS_SENDMSG + SQ_INSTS_VSKIPPED) / SQ_ACTIVE_INST_ANY
        about: Instructions sent to an execution unit, per cycle that a wavefront spent executing.
      - {key: pipe_salu_utilization, same_as: salu_utilization}
      - {key: pipe_valu_utilization, same_as: valu_utilization}
      - key: valu_coissue_efficiency
        name: VALU Co-Issue Efficiency
        unit: "%"
        value: 100 * SQ_ACTIVE_INST_VALU2 / diff(SQ_ACTIVE_INST_VALU, SQ_ACTIVE_INST_VALU2)
        only: [gfx950]
        about: Share of the vector ALU's issue cycles in which it took two instructions at once.
      - {key: pipe_vmem_utilization, same_as: vmem_utilization, except: [gfx908]}
      - {key: pipe_branch_utilization, same_as: branch_utilization, except: [gfx908]}
      - {key: pipe_valu_active_threads, same_as: valu_active_threads}
      - {key: pipe_matrix_utilization, same_as: matrix_utilization, except: [gfx908]}
      - key: matrix_instruction_cycles
        name: MFMA Instruction Cycles
        unit: cycles/instruction
        value: SQ_VALU_MFMA_BUSY_CYCLES / matrix_instructions
        except: [gfx908]
        about: Mean time for which one instruction occupies a matrix core.
      - key: vmem_latency
        name: VMEM Latency
        unit: cycles
        value: SQ_INST_LEVEL_VMEM_ACCUM / SQ_INSTS_VMEM
        except: [gfx908]
        about: Mean time from the issue of a vector memory instruction to its completion.
      - key: smem_latency
        name: SMEM Latency
        unit: cycles
        value: SQ_INST_LEVEL_SMEM_ACCUM / smem_instructions
        except: [gfx908]
        about: Mean time from the issue of a scalar memory instruction to its completion.

  - id: 3
    name: Arithmetic operations
    except: [gfx908]
    metrics:
      - key: float_operations
        name: FLOPs (Total)
        unit: operations
        value: >-
          total(valu_f16_ops, valu_f32_ops, valu_f64_ops, matrix_f6f4_ops, matrix_f8_ops,
          matrix_f16_ops, matrix_bf16_ops, matrix_f32_ops, matrix_f64_ops)
        normalize: true
        about: Floating-point operations of every precision, vector and matrix, masked lanes included.
      - key: integer_operations
        name: IOPs (Total)
        unit: operations
        value: total(valu_i32_ops, valu_i64_ops, matrix_i8_ops)
        normalize: true
        about: Integer operations of every width, vector and matrix, masked lanes included.
      - key: f8_operations
        name: F8 OPs
        unit: operations
        value: matrix_f8_ops
        normalize: true
        except: [gfx90a]
        about: Matrix operations on 8-bit floating-point numbers.
      - key: f16_operations
        name: F16 OPs
        unit: operations
        value: valu_f16_ops + matrix_f16_ops
        normalize: true
        about: Vector and matrix operations in half precision.
      - key: bf16_operations
        name: BF16 OPs
        unit: operations
        value: matrix_bf16_ops
        normalize: true
        about: Matrix operations in bfloat16.
      - key: f32_operations
        name: F32 OPs
        unit: operations
        value: valu_f32_ops + matrix_f32_ops
        normalize: true
        about: Vector and matrix operations in single precision.
      - key: f64_operations
        name: F64 OPs
        unit: operations
        value: valu_f64_ops + matrix_f64_ops
        normalize: true
        about: Vector and matrix operations in double precision.
      - key: f6f4_operations
        name: F6F4 OPs
        unit: operations
        value: matrix_f6f4_ops
        normalize: true
        only: [gfx950]
        about: Matrix operations on 6-bit or 4-bit floating-point numbers.
      - key: i8_operations
        name: INT8 OPs
        unit: operations
        value: matrix_i8_ops
        normalize: true
        about: Matrix operations on 8-bit integers.
