r"""Operations over edges: SpMM, SDDMM and attention."""
