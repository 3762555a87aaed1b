/* The C interface of Erne's plugins. A plugin is a shared library that defines erne_plugin_abi, and one or both of
 * the functions after it.
 *
 * All text is UTF-8 and ends in a null byte. What Erne passes is valid only during the call. Within one ABI version,
 * structs only grow at their end, and `size` is the sizeof that their maker was compiled with. */
#ifndef ERNE_PLUGIN_H
#define ERNE_PLUGIN_H

/* NOLINTBEGIN: this is C */
#include <stddef.h>
#include <stdint.h>

#define ERNE_PLUGIN_ABI 1
#define ERNE_PLUGIN_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* One value of a JSON object that is not null. A nested one has a name such as "addedColumns.0.name". */
typedef struct erne_field {
  const char* name;
  const char* value;
} erne_field;

/* An event, or a plugin's settings. */
typedef struct erne_record {
  size_t size;
  const char* json;
  const erne_field* fields;
  size_t field_count;
} erne_record;

typedef struct erne_handler {
  size_t size;
  const char* name;
  void* state;
  /* Gets each event in order, on a thread that is the handler's own. Returns NULL, or why it failed, in text that stays
   * valid until the next call. */
  const char* (*handle)(void* state, const erne_record* event);
  /* Called last, unless `handle` is still busy when the job has ended. It may be NULL. */
  void (*close)(void* state);
} erne_handler;

typedef struct erne_registry {
  size_t size;
  /* What the settings file has under `plugins.NAME`, for libNAME.so or NAME.so. */
  const erne_record* settings;
  /* It copies the handler, and may be called any number of times during erne_plugin_init. */
  void (*add_handler)(const struct erne_registry* registry, const erne_handler* handler);
  void* host;
} erne_registry;

/* Returns ERNE_PLUGIN_ABI. */
ERNE_PLUGIN_EXPORT uint32_t erne_plugin_abi(void);
/* Called once, before the job starts. Returns NULL, or why the plugin cannot work. */
ERNE_PLUGIN_EXPORT const char* erne_plugin_init(const erne_registry* registry);
/* Returns the descriptor of an application, or a list of them, as YAML or JSON that stays valid. */
ERNE_PLUGIN_EXPORT const char* erne_plugin_applications(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
