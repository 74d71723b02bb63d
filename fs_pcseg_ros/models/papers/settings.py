"""Every method and ablation is one value of `Settings`. The defaults are AttMPTI's."""

from dataclasses import dataclass, fields
from typing import Literal

from ...errors import InputError

Split = Literal["octants", "halves", "whole"]


@dataclass(frozen=True)
class Settings:
    """The choices that make up a method. A checkpoint carries them, and a recipe sets them under `model`."""

    head: Literal["prototype", "propagation", "transformer"] = "propagation"

    # The embedding
    neighbours: int = 20  # of each point in an EdgeConv, itself included
    dense: bool = False  # each EdgeConv reads the input and all earlier outputs
    learners: bool = True  # attention and metric learners; without them, DGCNN's output is projected to 128 channels
    attention: bool = True  # without it, a linear map takes the attention learner's place
    attention_dropout: float = 0.1
    capsules: bool = False
    routing_iterations: int = 3
    capsule_length: float = 1.0  # the most that a capsule's features may have
    separate_batches: bool = False  # in training, supports and queries each get batch norm statistics of their own

    # An episode's background
    own_backgrounds: bool = False  # each way's background is scored apart, and their logits are averaged

    # The prototype head
    distance: Literal["cosine", "euclidean"] = "cosine"

    # The propagation head
    prototypes: int = 100  # of each class, and of the background
    enhancement: Literal["none", "channel", "both"] = "none"
    enhancement_scale: float = 1.0  # of what is added to the prototypes
    graph_neighbours: int = 200
    sigma: float = 1.0  # the width of the Gaussian that weights a link, in feature space
    training_sigma: float | None = None  # takes its place in training
    alpha: float = 0.99  # the share of a node's label that comes from its neighbours
    joint_graph: bool = False  # one graph holds all of an episode's queries; a whole scene still has one for each block

    # The transformer head
    layers: tuple[Split, ...] = ("octants", "halves", "whole")
    random_split: bool = False  # the parts have nothing to do with position
    heads: Literal[1, 2, 4, 8] = 4
    skip: bool = True  # the residual connection around the attention to a class
    initialisation: Literal["matching", "random"] = "matching"  # "matching" starts the head as a measure of similarity
    pooled_support: bool = False  # the mean of a class's features is its only key
    most_keys: int | None = None  # a sample of this many support points stands for all of a class's

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.name in ("attention_dropout", "alpha"):
                if not 0 <= value < 1:
                    raise InputError(f"{field.name} must be at least 0 and below 1, not {value}")
            elif type(value) in (int, float) and not value > 0:
                raise InputError(f"{field.name} must be above 0, not {value}")
        if self.joint_graph and self.head != "propagation":
            raise InputError(f"joint_graph is for the propagation head, and this model has the {self.head} head")
        if not self.layers:
            raise InputError("layers must name at least one layer")


METHODS = {
    "protonet": Settings("prototype", attention=False),
    "attprotonet": Settings("prototype"),
    "mpti": Settings(attention=False),
    "attmpti": Settings(),
    "capsule": Settings(dense=True, capsules=True, enhancement="both", graph_neighbours=100),
    "scat": Settings("transformer", learners=False, own_backgrounds=True),
    "3cat": Settings("transformer", learners=False, own_backgrounds=True, layers=("whole", "whole", "whole")),
}
