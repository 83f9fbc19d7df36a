"""Side-by-side measurements against other tools. Run them all with: python -m benchmarks"""
