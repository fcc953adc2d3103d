# This chip has one block beyond the roofline that says why, whatever the roof.
only: [sm_90]

explained_by: {hbm: [sol], l2: [sol], l1: [sol], lds: [sol], valu: [sol], matrix: [sol], none: [sol]}
