/* Reading small integers and ASCII strings in place, which Cython cannot say by itself. */
#include <Python.h>
#include <stdint.h>

#include "text.h"

/* Objects that were made one after another mostly lie so, but the processor stops fetching ahead at
   the end of each page. A prefetch never faults, so a wrong guess costs nothing. */
#define PAGE 4096

static inline int read_small_int(PyObject *object, int64_t *out) {
    if (!PyLong_CheckExact(object)) return 0;
#if PY_VERSION_HEX >= 0x030C0000
    if (PyUnstable_Long_IsCompact((PyLongObject *)object)) {
        *out = PyUnstable_Long_CompactValue((PyLongObject *)object);
        return 1;
    }
#else
    if ((size_t)(Py_SIZE(object) + 1) < 3) { /* the sign, with one digit at most */
        *out = Py_SIZE(object) * (int64_t)((PyLongObject *)object)->ob_digit[0];
        return 1;
    }
#endif
    int overflow;
    *out = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow;
}

/* Read as far as the objects are such integers, and return how far that is. */
static inline int64_t read_small_ints(PyObject **objects, int64_t n, int64_t *out) {
    int64_t i = 0;
    for (; i < n && read_small_int(objects[i], out + i); i++) {
        prefetch((char *)objects[i] + PAGE);
        prefetch((char *)(objects + i) + PAGE / 4);
    }
    return i;
}

/* NumPy's float64 is a float too. */
static inline int read_number(PyObject *object, double *out) {
    int64_t whole;
    prefetch((char *)object + PAGE);
    if (PyFloat_CheckExact(object)) *out = PyFloat_AS_DOUBLE(object);
    else if (read_small_int(object, &whole)) *out = (double)whole;
    else if (PyFloat_Check(object)) *out = PyFloat_AS_DOUBLE(object);
    else return 0;
    return 1;
}

static inline const uint8_t *read_ascii(PyObject *object, int64_t *length) {
    if (!PyUnicode_CheckExact(object) || !PyUnicode_IS_COMPACT_ASCII(object)) return NULL;
    *length = PyUnicode_GET_LENGTH(object);
    return PyUnicode_1BYTE_DATA(object);
}

/* Read a dict's entries as far as their keys are integers of up to eight digits written as text, as
   JSON and TREC files leave them, and return how far that is. A string's head lies before its text. */
static inline int64_t read_numbered(PyObject **keys, PyObject **values, int64_t n, int64_t *ids,
                                    double *numbers) {
    int64_t i = 0, length;
    for (uint64_t word; i < n; i++) {
        const uint8_t *text = read_ascii(keys[i], &length);
        if (!text || (uint64_t)(length - 1) >= 8 || text[0] == '0') break;
        memcpy(&word, text + length - 8, 8);
        word = (word ^ EACH_BYTE('0')) & ~0ULL << (64 - 8 * length);
        if ((word | (word + EACH_BYTE(6))) & EACH_BYTE(0xF0)) break;
        if (!read_number(values[i], numbers + i)) break;
        ids[i] = (int64_t)eight_digits(word);
    }
    return i;
}

/* The same for keys of up to BLOCK bytes that open with a letter and are their own loose form, as in
   `key_of`. Each gets a block of `data` from `used` on, at whose end its text lies. */
static inline int64_t read_named(PyObject **keys, PyObject **values, int64_t n, int64_t *ids,
                                 double *numbers, int64_t *spans, uint8_t *data, int64_t used,
                                 int span_bits) {
    int64_t i = 0, length;
    for (; i < n; i++) {
        const uint8_t *text = read_ascii(keys[i], &length);
        if (!text || length < 2 || length > BLOCK) break;
        const uint8_t *end = text + length;
        if (text[0] <= '9' || end[-1] <= ' ' || end[-2] == '.') break;
        int64_t key = hash_without_case(end - BLOCK, text, length);
        if (key == -1 || !read_number(values[i], numbers + i)) break;
        memcpy(data + used, end - BLOCK, BLOCK);
        used += BLOCK;
        ids[i] = key;
        spans[i] = (used - length) << span_bits | length;
    }
    return i;
}
