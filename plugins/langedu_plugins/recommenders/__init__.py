"""The bundled recommenders."""
