"""What the reader learns from: lines that are composed from MNIST's digits and from strokes of our own."""
