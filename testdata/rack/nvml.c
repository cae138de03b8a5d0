// A stand-in for NVML on a tray that `make-node --rack` has written. It answers from the files in the tray's folder
// nvml, which it finds as the probe does. A file NAME.N replaces NAME for GPU N.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS, INVALID_ARGUMENT = 2, NOT_SUPPORTED, DRIVER_NOT_LOADED = 9, VERSION_MISMATCH = 25 };
enum { UNSIGNED_INT = 1, UNSIGNED_LONG_LONG = 3 };
enum { GPUS = 4, LINKS = 18, TO_SWITCH = 2 };

// A GPU's handle is its index plus one.
typedef uintptr_t device;

struct pci { char legacy[16]; unsigned domain, bus; };
struct field { unsigned id, scope; long long time, latency; unsigned type, status; unsigned long long value; };
struct platform { unsigned version; unsigned char guid[16], chassis[16], slot, tray; };
struct fabric {
  unsigned version;
  unsigned char cluster[16];
  unsigned status, clique;
  unsigned char state;
  unsigned mask;
  unsigned char summary;
};

// read_word reads the first word of a file, and returns whether there is one.
static int read_word(device gpu, const char *name, char word[64]) {
  const char *root = getenv("FABRICBENCH_PROBE_ROOT"), *node = getenv("SLURMD_NODENAME");
  if (!root) return 0;
  const char *mark = node ? strstr(root, "%h") : NULL;
  char path[4096];
  int length = mark ? snprintf(path, 4000, "%.*s%s%s/nvml/%s", (int)(mark - root), root, node, mark + 2, name)
                    : snprintf(path, 4000, "%s/nvml/%s", root, name);
  sprintf(path + strlen(path), ".%d", (int)gpu - 1);
  FILE *file = fopen(path, "r");
  path[length] = 0;
  if (!file && !(file = fopen(path, "r"))) return 0;
  int words = fscanf(file, "%63s", word);
  fclose(file);
  return words == 1;
}

static unsigned long long read_number(device gpu, const char *name) {
  char word[64];
  return read_word(gpu, name, word) ? strtoull(word, NULL, 0) : 0;
}

int nvmlInit_v2(void) { return read_number(0, "state") ? SUCCESS : DRIVER_NOT_LOADED; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { return !snprintf(text, size, "580.95.05"); }
int nvmlSystemGetCudaDriverVersion(int *version) { return *version = 13000, SUCCESS; }
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = GPUS, SUCCESS; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, device *gpu) { return *gpu = index + 1, SUCCESS; }
int nvmlDeviceGetPciInfo_v3(device gpu, struct pci *pci) { return pci->bus = 0x10 + gpu - 1, SUCCESS; }
int nvmlDeviceGetName(device gpu, char *text, unsigned size) { return !snprintf(text, size, "NVIDIA GB200"); }
int nvmlDeviceGetNvLinkRemoteDeviceType(device gpu, unsigned link, int *type) { return *type = TO_SWITCH, SUCCESS; }

int nvmlDeviceGetUUID(device gpu, char *text, unsigned size) {
  char serial[64] = "";
  read_word(gpu, "serial", serial);
  return !snprintf(text, size, "GPU-%s-%d", serial, (int)gpu - 1);
}

int nvmlDeviceGetNvLinkState(device gpu, unsigned link, int *is_up) {
  *is_up = link >= read_number(gpu, "links_down");
  return link < LINKS ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetGpuFabricInfoV(device gpu, struct fabric *info) {
  unsigned version = info->version >> 24;
  if (version > read_number(gpu, "fabric_version")) return VERSION_MISMATCH;
  char digits[64] = "";
  read_word(gpu, "cluster_uuid", digits);
  for (size_t i = 0; i < 16 && 2 * i < strlen(digits); i++) sscanf(digits + 2 * i, "%2hhx", &info->cluster[i]);
  info->clique = read_number(gpu, "clique");
  info->state = read_number(gpu, "state");
  info->mask = read_number(gpu, "health_mask");
  if (version >= 3) info->summary = read_number(gpu, "health_summary");
  return SUCCESS;
}

int nvmlDeviceGetPlatformInfo(device gpu, struct platform *info) {
  char chassis[64] = "";
  read_word(gpu, "chassis", chassis);
  memcpy(info->chassis, chassis, sizeof info->chassis);
  info->slot = read_number(gpu, "slot");
  info->tray = read_number(gpu, "tray");
  return SUCCESS;
}

int nvmlDeviceGetFieldValues(device gpu, int count, struct field *fields) {
  for (struct field *field = fields; field < fields + count; field++) {
    char name[32], word[64];
    sprintf(name, "field_%u", field->id);
    field->status = read_word(gpu, name, word) ? SUCCESS : NOT_SUPPORTED;
    field->type = field->id == 230 ? UNSIGNED_INT : UNSIGNED_LONG_LONG;
    field->value = read_number(gpu, name);
  }
  return SUCCESS;
}
