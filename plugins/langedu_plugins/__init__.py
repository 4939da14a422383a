"""The bundled plugins. They register through entry points, as any other plugin does."""
