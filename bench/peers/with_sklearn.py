"""scikit-learn, without shuffling or checks of the data."""

import warnings

import sklearn
from request import Call, Request
from sklearn.neural_network import MLPClassifier, MLPRegressor


def ways(request: Request, threads: int) -> list[Call]:
    del threads  # its BLAS takes them from the environment
    if request.task in ("jacobian", "hessian") or request.hidden == "silu":
        return []
    warnings.simplefilter("ignore")
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    net = (MLPClassifier if request.classifies else MLPRegressor)(
        hidden_layer_sizes=request.widths[1:-1],
        activation=request.hidden.replace("sigmoid", "logistic"),
        alpha=0,
        batch_size=request.batch,
        shuffle=False,
    )
    x, y = request.data()
    classes = {"classes": range(request.widths[-1])} if request.classifies else {}
    net.partial_fit(x[: request.batch], y[: request.batch], **classes)
    if request.task == "step":
        return [lambda: net.partial_fit(x, y)]
    predict = net.predict_proba if request.classifies else net.predict
    return [lambda: predict(x)]
