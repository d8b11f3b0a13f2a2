import torch


def memory_for(tokens, backward=False):
    """Within this block, any model runs out of memory on more tokens than this in one training pass."""

    def refuse(*given):
        raise torch.OutOfMemoryError("CUDA out of memory.")

    def watch(module, inputs, output):
        if isinstance(module, torch.nn.LayerNorm) and output.requires_grad and len(output) > tokens:
            output.register_hook(refuse) if backward else refuse()

    return torch.nn.modules.module.register_module_forward_hook(watch)
