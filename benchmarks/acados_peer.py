"""acados's side of `solver.acados`, for the environment that `make bench` gives it.

It reads a problem, and answers with the cost that it converges to. It answers each further line
with the time of the real-time iterations that bring its cost near the optimum.
"""

import hashlib
import inspect
import json
import os
import sys
from pathlib import Path

import acados
import casadi as ca
import numpy as np
from acados.acados_template import AcadosOcp, AcadosOcpSolver
from timing import timed


def expressions(program, x, u):
    work, outputs = {}, ({}, {})
    for operation, sources, targets, constant in program:
        if operation == ca.OP_OUTPUT:
            outputs[targets[0]][targets[1]] = work[sources[0]]
        elif operation == ca.OP_INPUT:
            work[targets[0]] = (x, u)[sources[0]][sources[1]]
        elif operation == ca.OP_CONST:
            work[targets[0]] = ca.SX(constant)
        else:
            apply = ca.SX.unary if len(sources) == 1 else ca.SX.binary
            work[targets[0]] = apply(operation, *(work[i] for i in sources))
    return [ca.vertcat(*(entries[i] for i in range(len(entries)))) for entries in outputs]


def solver_of(problem):
    ocp, limit, weights = AcadosOcp(), np.array(problem["limit"]), problem["weights"]
    model, cost, bounds, options = ocp.model, ocp.cost, ocp.constraints, ocp.solver_options
    model.name, ocp.dims.N = "arm", len(problem["guess"])
    model.x, model.u = ca.SX.sym("x", len(problem["x0"])), ca.SX.sym("u", len(limit))
    model.disc_dyn_expr, model.cost_y_expr_e = expressions(problem["program"], model.x, model.u)
    model.cost_y_expr = ca.vertcat(model.cost_y_expr_e, model.u)
    cost.cost_type = cost.cost_type_e = "NONLINEAR_LS"
    cost.W, cost.W_e = np.diag(weights), np.diag(weights[: -len(limit)])
    cost.yref, cost.yref_e = np.zeros(len(cost.W)), np.zeros(len(cost.W_e))
    bounds.x0, bounds.idxbu = np.array(problem["x0"]), np.arange(len(limit))
    bounds.lbu, bounds.ubu = -limit, limit
    options.tf, options.integrator_type = ocp.dims.N * problem["dt"], "DISCRETE"
    options.nlp_solver_type, options.qp_solver = "SQP_RTI", "PARTIAL_CONDENSING_HPIPM"
    options.hpipm_mode, options.ext_fun_compile_flags = "SPEED", "-O2 -march=native"
    # Compiling takes a minute, so its result stays in the environment.
    source = inspect.getsource(solver_of) + json.dumps(problem | {"optimum": None})
    folder = Path(sys.prefix, "built", hashlib.sha256(source.encode()).hexdigest()[:16])
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    fresh = not any(folder.glob("*/libacados_ocp_solver_*"))
    return AcadosOcpSolver(ocp, build=fresh, generate=fresh, verbose=False)


def iterate(solver, problem, count):
    """Return the seconds that acados spends on `count` iterations from the guess."""
    solver.reset()
    for t, u in enumerate(problem["guess"]):
        solver.set(t, "u", np.array(u))
    for t in range(solver.N + 1):
        solver.set(t, "x", np.array(problem["x0"]))
    return timed(solver.solve, count) * count


def main():
    # acados and its compiler print, so the answers get the standard output to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.environ.update(
        ACADOS_SOURCE_DIR=acados.DIR, ACADOS_PYTHON_INTERFACE_PATH=acados.TEMPLATE_DIR
    )
    problem = json.loads(input())
    solver, costs, times = solver_of(problem), {}, {}
    for count in range(1, 21):
        iterate(solver, problem, count)
        costs[count] = solver.get_cost()
    count = min(k for k in costs if abs(costs[k] / problem["optimum"] - 1) <= problem["near"])
    for blocks in (30, 15, 10, 6, 3):
        solver.update_qp_solver_cond_N(blocks)
        times[blocks] = min(iterate(solver, problem, count) for _ in range(10))
    solver.update_qp_solver_cond_N(min(times, key=times.get))
    print(json.dumps(costs[20]), file=answers, flush=True)
    for _ in sys.stdin:
        print(json.dumps(iterate(solver, problem, count)), file=answers, flush=True)


if __name__ == "__main__":
    main()
