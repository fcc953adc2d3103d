rules:
  - name: near_roof
    when: pct_of_roof >= 80
    speedup: 100 / pct_of_roof
    # A kernel that fills a roof with wasted work has plenty left to gain.
    gives_way: true
    message: It runs at {pct_of_roof} % of the {bound} roof.
    advice: >-
      Tuning has little left to gain. Only less work helps: another algorithm, a smaller data type,
      or fusing it with the kernels around it.
