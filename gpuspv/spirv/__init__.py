"""The SPIR-V binary format: its grammar, a writer and a disassembler."""
