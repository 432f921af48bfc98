"""Recurrent cells. A new one is a file with a plain step, an entry here and a name in `CellName`."""

from nmt.config.schema import CellName
from nmt.model.cells.base import Cell
from nmt.model.cells.gru import GruCell
from nmt.model.cells.lstm import LstmCell
from nmt.model.cells.rnn import RnnCell

CELLS: dict[CellName, type[Cell]] = {"lstm": LstmCell, "gru": GruCell, "rnn": RnnCell}
