"""Multi-prototype enhancement (the capsule paper's equations 6 to 9)."""

from torch import Tensor, nn


class Enhancement(nn.Module):
    """Adds attention over channels to a class's prototypes, and optionally attention among the prototypes too."""

    def __init__(self, width: int, among_prototypes: bool) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.among_prototypes = among_prototypes
        # Prototypes must stay comparable with the query's points, so training starts from no change at all.
        nn.init.zeros_(self.value.weight)
        nn.init.zeros_(self.value.bias)

    def forward(self, prototypes: Tensor, exists: Tensor) -> Tensor:
        """Enhances (B, c, D) prototypes. Each of the B groups is treated separately."""
        query, key, value = (layer(prototypes) * exists[..., None] for layer in (self.query, self.key, self.value))
        by_channel = query.mT @ key / exists.sum(1).clamp_min(1)[:, None, None].to(key.dtype).sqrt()
        enhanced = prototypes + value @ by_channel.softmax(1)
        if self.among_prototypes:
            by_prototype = key @ query.mT / key.shape[2] ** 0.5
            enhanced = enhanced + by_prototype.masked_fill(~exists[:, None], -1e30).softmax(2) @ value
        return enhanced
