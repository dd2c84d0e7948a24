r"""Operations on point clouds and meshes."""
