"""Serve a user whose Keras 3 runs on JAX or PyTorch, although the library needs TensorFlow.

A process has one backend, so such a call goes to a child process on TensorFlow. `choice` tells
which backend is in use, and `child` starts the other process. `channel` carries calls in both
directions, and `models` and `datasets` bring across what a pickle cannot hold.

To make a public function work on every backend, begin it with these lines:

    if uses_other_backend():
        return call_on(TENSORFLOW, the_function, **locals())
"""
