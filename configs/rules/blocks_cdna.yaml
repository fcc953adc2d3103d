# After a profile of the roofline alone: what to collect next, by the slowest kernel's roof. Single
# tables stand for the large blocks, which would take nearly as many passes as a full profile.
only: [cdna]

explained_by:
  hbm: [wavefront, "16.1", "17.1", "18.1"]
  l2: [wavefront, "16.1", "17.1", "18.1"]
  l1: [wavefront, "10.3", "16.1"]
  lds: [wavefront, lds]
  valu: [wavefront, "10.1", "11.2"]
  matrix: [wavefront, "11.2", lds]
  none: [sol, wavefront, "10.3", "16.1"]
