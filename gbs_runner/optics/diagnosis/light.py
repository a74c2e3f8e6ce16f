"""Closed forms for the light in one or two modes: of a Gaussian state, and of its classical rivals.

Counts and clicks both follow from ln E[Π (1 - w_i)^n_i]. With the transmissions for w, it is the logarithm of the
chance that the modes stay dark.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

_ROUNDING = 1e-10


class Light(Protocol):
    """What reaches the detectors, before loss."""

    @property
    def means(self) -> np.ndarray:
        """The mean photons of each mode."""

    @property
    def cumulants(self) -> np.ndarray:
        """The covariances of the photon numbers, less the means on the diagonal. Loss scales them by η_i η_j."""

    def log_dark(self, modes: np.ndarray, transmissions: np.ndarray) -> np.ndarray:
        """For each row of distinct modes, and their transmissions, ln P(no photon arrives in any of them)."""


@dataclass(frozen=True, eq=False)
class GaussianLight:
    """A Gaussian state: its covariance and the means of its quadratures, in xxpp order at ħ = 2."""

    covariance: np.ndarray
    centre: np.ndarray

    @property
    def modes(self) -> int:
        return len(self.centre) // 2

    @cached_property
    def excess(self) -> np.ndarray:
        """Half the covariance above the vacuum's."""
        return (self.covariance - np.eye(len(self.centre))) / 2

    @cached_property
    def means(self) -> np.ndarray:
        means = (np.diag(self.excess) / 2 + self.centre**2 / 4).reshape(2, -1).sum(axis=0)
        return np.where(means > _ROUNDING, means, 0.0)

    @cached_property
    def cumulants(self) -> np.ndarray:
        terms = self.excess * (self.excess + np.outer(self.centre, self.centre)) / 2
        return terms.reshape(2, self.modes, 2, self.modes).sum(axis=(0, 2))

    def log_dark(self, modes: np.ndarray, transmissions: np.ndarray) -> np.ndarray:
        rows, weights = np.hstack([modes, modes + self.modes]), np.tile(transmissions, 2)
        matrices = np.eye(rows.shape[1]) + self.excess[rows[:, :, None], rows[:, None, :]] * weights[:, None, :]
        logs = -np.linalg.slogdet(matrices)[1] / 2
        if self.centre.any():
            amplitudes = self.centre[rows] / 2
            logs -= (weights * amplitudes * np.linalg.solve(matrices, amplitudes[..., None])[..., 0]).sum(axis=1)
        return logs

    def odd_fraction(self, transmissions: np.ndarray) -> float:
        """The chance of an odd total, since (1 - 2)^n is the parity."""
        return float(-np.expm1(self.log_dark(np.arange(self.modes)[None], 2 * transmissions[None])[0]) / 2)

    def of_modes(self, modes: np.ndarray) -> GaussianLight:
        """The state whose mode i is `modes[i]` of this one."""
        rows = np.concatenate([modes, modes + self.modes])
        return GaussianLight(self.covariance[np.ix_(rows, rows)], self.centre[rows])

    def attenuated(self, transmissions: np.ndarray) -> GaussianLight:
        kept = np.tile(np.sqrt(transmissions), 2)
        return GaussianLight(np.eye(len(kept)) + 2 * kept[:, None] * self.excess * kept, kept * self.centre)

    @classmethod
    def of_inputs(cls, fields: np.ndarray, pairing: np.ndarray, centre: np.ndarray | None = None) -> GaussianLight:
        """Independent inputs that pass through a linear network.

        Args:
            fields: Shape (modes, inputs): the transfer matrix, with each column scaled by √⟨a†a⟩ of its input.
            pairing: ⟨aa⟩ / ⟨a†a⟩ of each input: 0 if thermal, 1 in size if squashed, and more if squeezed.
        """
        number, pairs = fields @ fields.conj().T, (fields * pairing) @ fields.T
        excess = np.block(
            [[(number + pairs).real, (pairs - number).imag], [(pairs + number).imag, (number - pairs).real]]
        )
        return cls(np.eye(len(excess)) + 2 * excess, np.zeros(len(excess)) if centre is None else centre)

    def inputs(self) -> tuple[np.ndarray, np.ndarray]:
        """The `fields` and the `pairing` of independent inputs that give this state, its displacement aside."""
        (xx, xp), (px, pp) = self.excess.reshape(2, self.modes, 2, self.modes).transpose(0, 2, 1, 3)
        number, pairs = (xx + pp + 1j * (px - xp)) / 2, (xx - pp + 1j * (px + xp)) / 2
        photons, axes = np.linalg.eigh(number if number.imag.any() else number.real)
        lit = photons > _ROUNDING * max(photons[-1], 1e-3)
        roots, axes = np.sqrt(photons[lit]), axes[:, lit]
        pairing, mixing = _takagi((axes.conj().T @ pairs @ axes.conj()) / np.outer(roots, roots))
        return (axes * roots) @ mixing, pairing


def _takagi(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """s ≥ 0 and a unitary U, with matrix = U diag(s) Uᵀ. Importing thewalrus for it would take seconds."""
    size = len(matrix)
    if np.abs(matrix.imag).max(initial=0) < _ROUNDING:  # a graph's inputs are then its eigenvectors
        values, axes = np.linalg.eigh(matrix.real)
        return np.abs(values), axes * np.where(values < 0, 1j, 1)
    values, axes = np.linalg.eigh(np.block([[matrix.real, matrix.imag], [matrix.imag, -matrix.real]]))
    paired = values > _ROUNDING
    columns = axes[:size, paired] + 1j * axes[size:, paired]
    thermal = np.linalg.svd(columns)[0][:, paired.sum() :]
    return np.pad(values[paired], (0, thermal.shape[1])), np.hstack([columns, thermal])


@dataclass(frozen=True, eq=False)
class DistinguishableLight:
    """Each input passes through the network alone, as does the displacement, and the counts add.

    Attributes:
        shares: Shape (modes, inputs): the mean photons that each input sends to each mode.
        coherent: The mean photons of each mode's displacement.
    """

    shares: np.ndarray
    pairing: np.ndarray
    coherent: np.ndarray

    @cached_property
    def means(self) -> np.ndarray:
        return self.shares.sum(axis=1) + self.coherent

    @cached_property
    def cumulants(self) -> np.ndarray:
        return (self.shares * (1 + self.pairing**2)) @ self.shares.T

    def log_dark(self, modes: np.ndarray, transmissions: np.ndarray) -> np.ndarray:
        arriving = np.einsum("rm,rmk->rk", transmissions, self.shares[modes])
        squeezed = np.log1p(arriving * (2 + arriving * (1 - self.pairing**2))).sum(axis=1) / 2
        return -squeezed - (transmissions * self.coherent[modes]).sum(axis=1)


@dataclass(frozen=True, eq=False)
class IndependentLight:
    """Each mode counts as it does in `source`, and knows nothing of the others."""

    source: Light

    @property
    def means(self) -> np.ndarray:
        return self.source.means

    @cached_property
    def cumulants(self) -> np.ndarray:
        return np.diag(np.diag(self.source.cumulants))

    def log_dark(self, modes: np.ndarray, transmissions: np.ndarray) -> np.ndarray:
        alone = self.source.log_dark(modes.reshape(-1, 1), transmissions.reshape(-1, 1))
        return alone.reshape(modes.shape).sum(axis=1)


def rivals_of(light: GaussianLight) -> dict[str, Light]:
    """Light that is easy to simulate, with the same mean photons in every mode."""
    fields, pairing = light.inputs()
    coherent = (light.centre**2).reshape(2, -1).sum(axis=0) / 4
    return {
        "thermal": GaussianLight.of_inputs(fields, 0 * pairing, light.centre),
        "squashed": GaussianLight.of_inputs(fields, np.minimum(pairing, 1), light.centre),
        "distinguishable": DistinguishableLight(np.abs(fields) ** 2, pairing, coherent),
        "independent": IndependentLight(light),
    }
