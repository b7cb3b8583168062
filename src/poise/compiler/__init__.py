"""Expression graphs and numerical loops to machine code, with a disk cache."""
