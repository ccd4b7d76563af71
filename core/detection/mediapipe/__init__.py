"""The detector that runs MediaPipe's models."""
