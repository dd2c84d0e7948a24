r"""Operations over groups of rows: gather, scatter and softmax."""
