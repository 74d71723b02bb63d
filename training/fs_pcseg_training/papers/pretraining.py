"""The encoder learns to name each point's class, through a head that is then thrown away."""

import torch
from torch import Tensor, nn

from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.kernels.edges import SLOPE
from fs_pcseg_ros.models import ENCODER
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.papers.dgcnn import EDGE_WIDTH, WIDTH, Dgcnn, Normed

from ..data.dataset import Dataset
from ..distributed import Team
from ..recipe import Recipe
from .augment import augment
from .task import BlockTask, loss_and_accuracy


class Pretraining(BlockTask):
    """Supervised semantic segmentation of the training classes."""

    answer_of: Tensor

    def __init__(self, dataset: Dataset, fold: int | None, recipe: Recipe, team: Team) -> None:
        super().__init__(dataset, fold, recipe, recipe.pretrain, team)
        self.network = Dgcnn(recipe.model.neighbours, recipe.model.dense)
        self.head = nn.Sequential(
            Normed(3 * EDGE_WIDTH + WIDTH, 256),
            nn.LeakyReLU(SLOPE),
            Normed(256, 128, bias=True),
            nn.LeakyReLU(SLOPE),
            nn.Dropout(0.3),
            nn.Linear(128, 1 + len(self.classes)),
        )
        answer_of = torch.zeros(len(dataset.classes.names), dtype=torch.long)  # the test classes are background
        answer_of[self.classes] = torch.arange(1, 1 + len(self.classes))
        self.register_buffer("answer_of", answer_of)

    def forward(self, step: int) -> tuple[Tensor, Tensor]:
        rng, thinning = self.start_step(step)
        blocks, how = rng.choice(self.blocks, self.schedule.batch), self.recipe.augment
        keep = (1 - rng.uniform(0, how.thin, len(blocks))) / thinning
        generator = torch.Generator(self.bank.device).manual_seed(int(rng.integers(2**62)))
        xyz, rgb, label, valid = augment(self.bank.draw_uniformly(blocks, generator, keep), how, together=1)
        levels, mixed = self.network(Blocks.of(xyz, rgb, valid, thinning))
        logits = self.head(torch.cat([*levels, mixed.amax(1, keepdim=True).expand_as(mixed)], 2))
        return loss_and_accuracy(logits, self.answer_of[label].masked_fill(~valid, -1))

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(ENCODER, *self.described(), {name: t.cpu() for name, t in self.network.state_dict().items()})
