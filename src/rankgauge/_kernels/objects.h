/* Reading small integers and ASCII strings in place, which Cython cannot say by itself. */
#include <Python.h>
#include <stdint.h>

static inline int read_small_int(PyObject *object, int64_t *out) {
    if (!PyLong_CheckExact(object)) return 0;
#if PY_VERSION_HEX >= 0x030C0000
    if (PyUnstable_Long_IsCompact((PyLongObject *)object)) {
        *out = PyUnstable_Long_CompactValue((PyLongObject *)object);
        return 1;
    }
#else
    if (Py_SIZE(object) == 1) {
        *out = ((PyLongObject *)object)->ob_digit[0];
        return 1;
    }
#endif
    int overflow;
    *out = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow;
}

static inline const uint8_t *read_ascii(PyObject *object, int64_t *length) {
    if (!PyUnicode_CheckExact(object) || !PyUnicode_IS_COMPACT_ASCII(object)) return NULL;
    *length = PyUnicode_GET_LENGTH(object);
    return PyUnicode_1BYTE_DATA(object);
}
