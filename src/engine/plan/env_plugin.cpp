#include "engine/plan/job.h"

namespace erne {

Plugin env_plugin() {
  Declaration<JobSettings> declaration(Role::Env, "env", "The settings of the whole job.");
  declaration.optional("job.name", &JobSettings::name, "The job's name, for messages.")
      .choice("job.mode", &JobSettings::mode, {"BATCH", "STREAMING"},
              "STREAMING takes checkpoints by default, and lets FakeSource stay idle.")
      .optional(
          "parallelism", &JobSettings::parallelism,
          "The threads that decode and run policies, and the writers of each sink. A source's own `parallelism` wins.")
      .formerly("execution.parallelism")
      .between(1, kMostParallelism)
      .optional("checkpoint.interval", &JobSettings::checkpoint_interval,
                "The time between checkpoints: 10s in STREAMING. Without it, BATCH commits once, at the end.")
      .formerly("execution.checkpoint.interval")
      .optional("checkpoint.timeout", &JobSettings::checkpoint_timeout,
                "A checkpoint that takes longer, up to its commit, fails the job. Without it, one may take any time.")
      .formerly("execution.checkpoint.timeout")
      .optional("min-pause", &JobSettings::checkpoint_pause_ms,
                "The least milliseconds between the end of one checkpoint and the start of the next.")
      .between(-1, INT32_MAX)
      .optional("job.retry.times", &JobSettings::retries,
                "How often the job starts again from its last checkpoint after a failure that may pass. A bad row is "
                "not retried.")
      .at_least(0)
      .optional("job.retry.interval.seconds", &JobSettings::retry_pause_seconds,
                "The first pause before it does. Each is twice the one before, up to a minute.")
      .between(0, INT32_MAX)
      .optional("read_limit.rows_per_second", &JobSettings::rows_per_second, "The most rows that each reader gives.")
      .at_least(1)
      .optional("read_limit.bytes_per_second", &JobSettings::bytes_per_second,
                "The most bytes of decoded values that each reader gives.")
      .at_least(1)
      .optional("lineage_enable", &JobSettings::lineage,
                "Whether the job reports its lineage. Without it, the setting `lineage.enable` decides.")
      .optional("shade.identifier", &JobSettings::shade,
                "`base64` decodes the options `password`, `username`, `auth`, `token`, `access_key` and `secret_key`.")
      .optional("shade.options", &JobSettings::shaded_options, "More options to decode.");
  for (const char* name : {"jars", "custom_parameters", "tag_filter", "savemode.execute.location"})
    declaration.ignored(name, "it is for a JVM cluster");
  return declaration.example("job.mode = STREAMING\nparallelism = 2\ncheckpoint.interval = 5s").done();
}

}  // namespace erne
