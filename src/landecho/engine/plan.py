"""Which files a round reads, in which order, and when each place has all its points."""

from collections.abc import Sequence

from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BLOCK, Box


class Plan:
    """`areas` are the places of interest, None for everywhere. Files within `reach` of them are read, one a step.

    `margins` are those of each stage and of the task. Any margin at all means waiting for the neighbouring blocks.
    """

    def __init__(self, boxes: Sequence[Box], margins: Sequence[int], areas: BoxIndex | None, reach: int) -> None:
        self._areas, self.margins = areas, [BLOCK if margin else 0 for margin in margins]
        self.margin = sum(self.margins)
        # Sweeping along the survey's longer side keeps the front of waiting blocks short.
        whole = Box.around(list(boxes))
        along = int(whole.north - whole.south > whole.east - whole.west)
        order = sorted(range(len(boxes)), key=lambda file: (boxes[file][along] // BLOCK, boxes[file][1 - along]))
        self.files = [file for file in order if self.wants(boxes[file].grown(reach))]
        self._read = BoxIndex([boxes[file] for file in self.files])
        self._unread = BoxIndex([boxes[file] for file in set(order) - set(self.files)])

    def wants(self, box: Box) -> bool:
        return self._areas is None or self._areas.touches(box)

    def last_step(self, box: Box) -> int:
        """The step after which all the points in `box` have been read."""
        return int(self._read.touching(box).max(initial=0))

    def reads_all_around(self, box: Box) -> bool:
        return not self._unread.touches(box.grown(self.margin))
