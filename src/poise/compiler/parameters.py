"""Named numbers that a kernel reads at run time, so that changing one compiles nothing."""

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from poise.compiler.graph import symbols
from poise.core.arrays import Array, Expression


class Parameters:
    """Scalars, vectors and matrices in one flat array, `values`, which is a kernel's input."""

    def __init__(self, **initial: ArrayLike) -> None:
        arrays = {name: np.asarray(value, dtype=np.float64) for name, value in initial.items()}
        self.values = np.concatenate([array.ravel() for array in arrays.values()])
        self.layout = {name: array.shape for name, array in arrays.items()}
        parts = np.split(self.values, np.cumsum([array.size for array in arrays.values()])[:-1])
        self._views = {
            name: part.reshape(shape or (1,))
            for (name, shape), part in zip(self.layout.items(), parts, strict=True)
        }

    def __getitem__(self, name: str) -> Array:
        """Return a view into `values`. A scalar's has length one."""
        return self._views[name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self._views[name][...] = value

    def copy(self) -> "Parameters":
        return Parameters(**self.arrays())

    def arrays(self) -> dict[str, Array]:
        """Return a copy of each part."""
        return {name: self[name].reshape(shape).copy() for name, shape in self.layout.items()}

    def symbols(self, **given: Expression) -> tuple[Expression, dict[str, Expression]]:
        """Return a symbol for `values`, and its parts by name. Those not `given` are fresh."""
        parts = {name: symbols(*view.shape) for name, view in self._views.items()} | given
        return ca.vertcat(*(ca.vec(part.T) for part in parts.values())), parts

    def constants(self) -> dict[str, Expression]:
        """Return the parts by name as they are now, to be folded into a graph."""
        return {name: ca.SX(view) for name, view in self._views.items()}
