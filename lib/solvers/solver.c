#include "solvers/solver.h"

static const nnbi_solver solvers[] = {
    [NNB_SGD] = {"sgd", nnbi_descend, .minibatches = true, .relative_rate = 10},
    [NNB_ADAM] = {"adam", nnbi_descend, .minibatches = true, .adaptive = true, .momentum = 0.9,
                  .relative_rate = 1},
    [NNB_LBFGS] = {"lbfgs", nnbi_lbfgs, .epochs = 1000, .patience = 50},
    [NNB_LM] = {"lm", nnbi_levenberg_marquardt, .curvature = true, .epochs = 300, .patience = 20},
    [NNB_SOAP] = {"soap", nnbi_descend, .minibatches = true, .adaptive = true, .rotated = true,
                  .momentum = 0.95, .relative_rate = 4},
};

const nnbi_solver *nnbi_solver_of(nnb_solver solver) {
    bool known = solver != NNB_AUTO && (unsigned)solver < sizeof solvers / sizeof *solvers;
    return known ? &solvers[solver] : NULL;
}

const char *nnb_solver_name(nnb_solver solver) {
    if (solver == NNB_AUTO)
        return "auto";
    const nnbi_solver *known = nnbi_solver_of(solver);
    return known ? known->name : NULL;
}
