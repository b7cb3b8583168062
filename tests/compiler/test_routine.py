"""Routines and their linear algebra, against NumPy."""

from itertools import product

import numpy as np
import pytest

from poise.compiler.linalg import invert
from poise.compiler.primitives import multiply
from poise.compiler.routine import bind, compiled


@compiled
def multiply_blocks(plain, summed, a, b):
    rows, columns = a.shape[1], b.shape[1] - 1
    multiply(plain[1 : rows + 1, 1 : columns + 1], a.T, b[:, 1:], None)
    block = summed[1 : rows + 1, 1 : columns + 1]
    multiply(block, a.T, b[:, 1:], block)
    return 0


@compiled
def inverted(table):
    return invert(table)


def test_multiply_fills_a_block_of_any_shape_and_leaves_its_border():
    random = np.random.default_rng(0)
    for rows, inner, columns in product([0, 1, 7, 8, 9, 17], [0, 1, 5], [0, 1, 3, 4, 8, 9, 19]):
        a, b = random.normal(size=(inner, rows)), random.normal(size=(inner, columns + 1))
        results = random.normal(size=(2, rows + 9, columns + 9))
        expected = results.copy()
        expected[0, 1 : rows + 1, 1 : columns + 1] = 0.0
        expected[:, 1 : rows + 1, 1 : columns + 1] += a.T @ b[:, 1:]
        bind("a test", multiply_blocks, *results, a, b)()
        np.testing.assert_allclose(results, expected, rtol=0, atol=1e-14)


def test_invert_agrees_with_numpy_and_refuses_what_is_not_definite():
    root = np.random.default_rng(0).normal(size=(5, 9))
    table = root @ root.T
    assert bind("a test", inverted, table)()
    np.testing.assert_allclose(table, np.linalg.inv(root @ root.T), atol=1e-13)
    for bad in ([[1.0, 2], [2, 1]], [[1.0, 1], [1, 1]], [[1, 0], [0, np.nan]]):
        assert not bind("a test", inverted, np.array(bad))()


@pytest.mark.parametrize("argument", [np.eye(4)[::2], [[1.0]], 1.5])
def test_a_routine_refuses_what_its_frame_cannot_describe(argument):
    with pytest.raises(TypeError, match="cannot take"):
        bind("a test", inverted, argument)
