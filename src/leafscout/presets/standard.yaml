# The default for users' photos, as changes to the repository's params.yaml.
patches:
  sampling: {per_photo: 200}
  backbone: {size: 288}
  training: {epochs: 4}
classifier:
  zooms: [1.0, 0.6]
  joined_with: google/siglip2-base-patch16-224
  backbone: {model: S, size: 320}
detector: {weights: yolo11n.pt, size: 256, max_long_side: 2048, epochs: 120, max_steps: 1400}
lesions:
  size: 288
  lesion_pixels: 10
  tiles: 16
  pixels: 12000
  training: {hidden: [64, 32], steps: 800}
