"""What the shape network is trained to do: name each voxel's category, and that category's family."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

# Users' classes are often wider than the generator's. Scoring families too keeps their members' features close.
FAMILIES = (
    ("table", "desk", "counter"),
    ("bookcase", "wall_shelf", "rack", "cabinet", "wall_cabinet", "kitchen_unit"),
    ("chair", "stool"),
    ("sofa", "bench"),
    ("can", "tin", "mug", "bowl", "bottle"),
    ("packet", "book", "carton", "load"),
    ("monitor", "screen", "laptop"),
    ("tree", "bush", "plant"),
    ("car", "truck", "forklift"),
    ("bicycle", "cyclist", "motorbike"),
)
UNSCORED = -1  # the category of a row that is only padding
_SHARPNESS = 14.0


class CosineObjective(nn.Module):
    family_of: Tensor

    def __init__(self, features: int, categories: Sequence[str], families: Sequence[Sequence[str]] = ()) -> None:
        super().__init__()
        heads = [next((family[0] for family in families if name in family), name) for name in categories]
        names = list(dict.fromkeys(heads))
        self.register_buffer("family_of", torch.tensor([names.index(head) for head in heads]))
        self.families = nn.Parameter(torch.randn(len(names), features) / features**0.5)
        self.members = nn.Parameter(torch.randn(len(categories), features) / features**0.5)

    @torch.no_grad()
    def imprint(self, features: Tensor, categories: Tensor) -> None:
        """Start where a trained network already puts each category, so that its first gradients are not noise."""
        features, categories = features[categories != UNSCORED], categories[categories != UNSCORED]
        for vectors, index in ((self.members, categories), (self.families, self.family_of[categories])):
            vectors.copy_(normalize(vectors.index_add(0, index, features), dim=1))

    def forward(self, features: Tensor, categories: Tensor) -> tuple[Tensor, Tensor]:
        """The loss summed over voxels, and how many of them were named correctly."""
        families = normalize(self.families, dim=1)
        members = normalize(families[self.family_of] + 0.8 * normalize(self.members, dim=1), dim=1)
        by_member, by_family = _SHARPNESS * features @ members.T, _SHARPNESS * features @ families.T
        family = torch.where(categories == UNSCORED, UNSCORED, self.family_of[categories])
        summed = partial(cross_entropy, ignore_index=UNSCORED, label_smoothing=0.1, reduction="sum")
        loss = summed(by_member, categories) + 0.5 * summed(by_family, family)
        return loss, (by_member.argmax(1) == categories).sum()
