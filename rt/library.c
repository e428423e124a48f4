#include "rt/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

static bool load(const mesh_library *library)
{
    void *handle = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; handle && i < library->symbol_count; i++) {
        void *function = dlsym(handle, library->symbols[i].name);
        if (!function) return false;
        memcpy(library->symbols[i].pointer, &function, sizeof function);
    }
    return handle != NULL;
}

mesh_status mesh_library_load(mesh_library *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = library->loaded = library->loaded || load(library);
    pthread_mutex_unlock(&lock);
    return loaded ? MESH_OK : MESH_FAIL(MESH_ERR_DEVICE, "%s", dlerror());
}
