// `dxc ARGUMENTS... -Fo OUTPUT SOURCE`: a command line for dxcompiler.dll, which the package
// registries hold without its dxc.exe. It takes the same arguments, since the library parses them.
// The library validates and signs what it compiles, with the dxil.dll that lies beside it.
#include <stdio.h>
#include <windows.h>

static const GUID CLSID_COMPILER = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID IID_COMPILER3 = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID IID_RESULT = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

// Slots in the interfaces' method tables, after the three of IUnknown.
enum { COMPILE = 3, GET_STATUS = 3, GET_RESULT = 4, GET_ERRORS = 5, GET_POINTER = 3, GET_SIZE = 4 };
#define CALL(type, object, slot, ...) ((type(*)())(*(void ***)(object))[slot])(object, ##__VA_ARGS__)

struct buffer { const void *data; size_t size; UINT encoding; };

static int fail(const char *what) {
    fprintf(stderr, "dxc: %s\n", what);
    return 1;
}

static BOOL write_blob(void *blob, FILE *file) {
    size_t size = CALL(size_t, blob, GET_SIZE);
    return fwrite(CALL(void *, blob, GET_POINTER), 1, size, file) == size;
}

int wmain(int count, wchar_t **arguments) {
    if (count < 4 || wcscmp(arguments[count - 3], L"-Fo")) return fail("usage: dxc ARGUMENTS... -Fo OUTPUT SOURCE");
    FILE *file = _wfopen(arguments[count - 1], L"rb");
    if (!file || fseek(file, 0, SEEK_END)) return fail("cannot open the source");
    size_t size = ftell(file);
    char *text = malloc(size + 1);
    rewind(file);
    if (!text || fread(text, 1, size, file) != size) return fail("cannot read the source");

    HMODULE library = LoadLibraryW(L"dxcompiler.dll");
    if (!library || !LoadLibraryW(L"dxil.dll")) return fail("cannot load dxcompiler.dll and dxil.dll");
    HRESULT (*create)(const GUID *, const GUID *, void **) = (void *)GetProcAddress(library, "DxcCreateInstance");
    void *compiler, *result, *blob = NULL;
    if (!create || FAILED(create(&CLSID_COMPILER, &IID_COMPILER3, &compiler))) return fail("cannot create the compiler");

    struct buffer source = {text, size, CP_UTF8};
    if (FAILED(CALL(HRESULT, compiler, COMPILE, &source, arguments + 1, count - 4, NULL, &IID_RESULT, &result)))
        return fail("the compiler did not run");
    if (SUCCEEDED(CALL(HRESULT, result, GET_ERRORS, &blob)) && blob) write_blob(blob, stderr);
    HRESULT status = E_FAIL;
    CALL(HRESULT, result, GET_STATUS, &status);
    if (FAILED(status) || FAILED(CALL(HRESULT, result, GET_RESULT, &blob))) return 1;
    file = _wfopen(arguments[count - 2], L"wb");
    return file && write_blob(blob, file) && !fclose(file) ? 0 : fail("cannot write the output");
}
