"""Which files a round reads, in which order, and when each place has all its points."""

from collections.abc import Sequence

from landecho.geo.boxes import BoxIndex
from landecho.geo.lattice import BLOCK, Box


class Plan:
    """`areas` are the places of interest, None for everywhere. Files within `reach` of them are read, one a step."""

    def __init__(self, boxes: Sequence[Box], areas: BoxIndex | None, reach: int, margin: int) -> None:
        self._areas, self.margin = areas, BLOCK if margin else 0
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
        """The step after which the blocks under `box` have all their points and their margins."""
        return int(self._read.touching(box.snapped().grown(self.margin)).max(initial=0))

    def reads_all_around(self, box: Box) -> bool:
        return not self._unread.touches(box.grown(self.margin))
