# Tonight's regression, in riscv-dv's form.
- test: smoke
  iterations: 10

- test: reads
  iterations: 10

- test: hot_writes
  iterations: 10

- test: conflicts
  iterations: 10

- test: slow_memory
  iterations: 10  # the longest test

- test: mixed
  iterations: 10
