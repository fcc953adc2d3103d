# After a profile of the roofline alone: the blocks to collect next, by the slowest kernel's roof.
only: [cdna]

explained_by:
  hbm: [wavefront, vl1d, l2]
  l2: [vl1d, l2, l2_per_channel]
  l1: [wavefront, cu_ins, vl1d]
  lds: [wavefront, lds]
  valu: [wavefront, cu_ins, cu_pipe]
  matrix: [wavefront, cu_pipe, lds]
  none: [wavefront, cu_ins, cu_pipe, vl1d, l2]
