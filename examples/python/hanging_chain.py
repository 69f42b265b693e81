"""The shape of a hanging chain, by CasADi's Ipopt with spsolve as its linear solver."""

import casadi
import numpy as np

import spsolve

LINKS, LENGTH = 1000, 2.0


def main() -> None:
    problem = casadi.Opti()
    x, y = problem.variable(LINKS + 1), problem.variable(LINKS + 1)
    problem.minimize(casadi.sum1(y))
    problem.subject_to((casadi.diff(x) ** 2 + casadi.diff(y) ** 2) * (LINKS / LENGTH) ** 2 == 1)
    problem.subject_to([x[0] == 0, y[0] == 0, x[-1] == 1, y[-1] == 0])
    along = np.linspace(0, 1, LINKS + 1)
    problem.set_initial(x, along)
    problem.set_initial(y, 3 * along * (along - 1))
    problem.solver("ipopt", {"print_time": False}, spsolve.ipopt_options() | {"print_level": 0, "sb": "yes"})
    print(f"the chain sags by {-problem.solve().value(y).min():.4f}")


if __name__ == "__main__":
    main()
