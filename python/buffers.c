/* nnblas._buffers: arrays as the library's views. A prediction is made here too, since cffi would
 * take several times as long as a small network does. Pointers come as Python integers. */
#include <Python.h>

#include <nnblas.h>
#include <string.h>

enum { NOT_VIEWABLE = -1 }; /* in place of a status */

/* 0 for one that the library does not read. A format with a prefix is unaligned or not native. */
static nnb_type type_of(const Py_buffer *buffer) {
    const char *format = buffer->format;
    if (!format[0] || format[1])
        return 0;
    if (format[0] == 'f' || format[0] == 'd')
        return format[0] == 'f' ? NNB_F32 : NNB_F64;
    if (strchr("ilq", format[0]))
        return buffer->itemsize == 4 ? NNB_I32 : NNB_I64;
    return 0;
}

/* An array of one dimension is a column, and one of none is a number. The caller keeps the array,
 * and so its memory, for as long as it uses the view. */
static bool make_view(PyObject *array, nnb_matrix *view) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_RECORDS_RO) != 0) {
        PyErr_Clear();
        return false;
    }
    nnb_type type = type_of(&buffer);
    size_t shape[] = {1, 1};
    ptrdiff_t strides[] = {1, 1};
    bool is_viewable = type != 0 && buffer.ndim <= 2;
    for (int axis = 0; is_viewable && axis < buffer.ndim; axis++) {
        shape[axis] = (size_t)buffer.shape[axis];
        strides[axis] = buffer.strides[axis] / buffer.itemsize;
        is_viewable = buffer.strides[axis] % buffer.itemsize == 0;
    }
    *view = nnb_view(buffer.buf, type, shape[0], shape[1], strides[0], strides[1],
                     buffer.readonly ? NNB_READ_ONLY : 0);
    PyBuffer_Release(&buffer);
    return is_viewable;
}

static PyObject *fill_view(PyObject *, PyObject *arguments) {
    PyObject *address, *array;
    if (!PyArg_UnpackTuple(arguments, "fill_view", 2, 2, &address, &array))
        return NULL;
    nnb_matrix *view = PyLong_AsVoidPtr(address);
    return view ? PyBool_FromLong(make_view(array, view)) : NULL;
}

static PyObject *predict(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 3)
        return PyErr_Format(PyExc_TypeError, "predict takes a model's address, x and y");
    const nnb_model *net = PyLong_AsVoidPtr(arguments[0]);
    nnb_matrix x, y;
    if (!net)
        return NULL;
    if (!make_view(arguments[1], &x) || !make_view(arguments[2], &y))
        return PyLong_FromLong(NOT_VIEWABLE);
    PyThreadState *thread = PyEval_SaveThread();
    nnb_status status = nnb_predict(net, x, y, NULL);
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}

static PyMethodDef methods[] = {
    {"fill_view", fill_view, METH_VARARGS, "Sets the nnb_matrix at an address, or returns False."},
    {"predict", (PyCFunction)(void (*)(void))predict, METH_FASTCALL, "Returns the status, or -1."},
    {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_buffers", .m_methods = methods};

PyMODINIT_FUNC PyInit__buffers(void); // NOLINT: Python prescribes the name
PyMODINIT_FUNC PyInit__buffers(void) {
    return PyModuleDef_Init(&definition);
}
