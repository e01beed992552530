"""Methods on arrays. Pictures are upright sRGB, `uint8`, shaped (height, width, 3); vectors have unit length."""
