"""Runs in PyTorch's subprocess."""


def small_siglip(folder, image):
    """Saves one with random weights, text tower and all. Returns what its own processor and model make of the image."""
    import transformers

    small = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.SiglipConfig(vision_config=small | {"image_size": 64}, text_config=small)
    model = transformers.SiglipModel(config).eval()
    processor = transformers.SiglipImageProcessor(size={"height": 64, "width": 64}, image_mean=[0.2, 0.5, 0.7])
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model.vision_model(**processor(image, return_tensors="pt")).pooler_output[0].detach().numpy()
