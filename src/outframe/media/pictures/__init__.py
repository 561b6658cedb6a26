"""Picture files through OpenImageIO, which is imported only when one is opened."""
