import { sentence } from "../lib/format";
import type { Row } from "../lib/json";
import { type Parameters, path } from "../lib/url";
import { fetchJson, type Page, type Remark } from "./client";
import { type Loading, useRoute } from "./queries";

export const LIVE_STATES = ["CREATED", "RUNNING", "FAILING", "CANCELING", "DOING_SAVEPOINT"];
export const isLive = (job: { status: string }): boolean => LIVE_STATES.includes(job.status);

export interface Lag {
  lagRows: number | null;
  lagMillis: number | null;
}

export interface JobSummary extends Lag {
  jobId: string;
  name: string;
  status: string;
  mode: string | null;
  created: number;
  started: number | null;
  ended: number | null;
  failure: string | null;
  retrying: string | null;
  restorable: boolean;
  rowsRead: number;
  rowsWritten: number;
  rowsRejected: number;
  readRate: number;
  writeRate: number;
  backpressure: number;
  lastCheckpoint: number | null;
}

/** Such a job runs on Flink, which keeps its counts. */
export const isFlinkSql = ({ mode }: JobSummary): boolean => mode === "FLINK_SQL";
export const kindOf = (job: JobSummary): string => (isFlinkSql(job) ? "Flink SQL" : sentence(job.mode ?? ""));

export const standingOf = ({ status, retrying }: JobSummary): string =>
  retrying && status === "RUNNING" ? "RETRYING" : status;

export interface Column {
  name: string;
  type: string;
}

export interface Step extends Lag {
  number: number;
  id: string;
  role: "source" | "transform" | "sink";
  plugin: string;
  title: string;
  parallelism: number;
  inputs: { step: number; output: number }[];
  outputs: { label: string; table: string; deadLetters: boolean; columns: Column[] }[];
  rowsIn: number;
  rowsOut: number;
  filtered: number;
  rejected: number;
  rateIn: number;
  rateOut: number;
  backpressure: number;
  queued: number;
  watermark: number | null;
  dropped: Record<string, number>;
}

export interface Job extends JobSummary {
  env: Record<string, string>;
  steps: Step[];
  rates: { time: number; read: number; written: number }[];
  checkpoints: {
    id: number;
    time: number;
    duration: number;
    stateBytes: number;
    rowsRead: number;
    rowsWritten: number;
  }[];
  files: { path: string; time: number; rows: number; bytes: number; checkpoint: number; step: string }[];
  rejected: { time: number; step: string; position: string; reason: string; raw: string }[];
  events: ({ eventType: string; createdTime: number; pluginId?: string } & Row)[];
}

export interface Sample {
  step: number;
  block: string;
  label: string;
  columns: Column[];
  rows: Row[];
  kinds: string[];
  notes: string[];
}

export interface JobFile {
  name: string;
  format: string;
  text: string;
  masked: boolean;
  /** The names of those that came with it. */
  variables: string[];
}

export interface Check {
  ok: boolean;
  diagnostics: Remark[];
  steps: Step[];
  plan: string;
}

export interface Preview {
  diagnostics: Remark[];
  failure: string | null;
  outputs: Sample[];
}

export type JobPage = Page<JobSummary> & { counts: Partial<Record<string, number>> };

export const useJobs = (query: Parameters): Loading<JobPage> => useRoute("jobs", query, { every: 2000, smooth: true });
export const useJob = (id: string): Loading<Job> => useRoute(path`jobs/${id}`, undefined, { every: 1000 });

export function countOf(page: JobPage, states: readonly string[]): number {
  return states.reduce((sum, state) => sum + (page.counts[state] ?? 0), 0);
}

/** With `restored`, that job goes on from its state. An empty text is then the job as it was. */
export function submitJob(text: string, restored?: string): Promise<{ jobId: string }> {
  return fetchJson("submit-job", {
    text,
    query: { format: "hocon", jobId: restored, isStartWithSavePoint: restored && true },
  });
}

export function stopJob(jobId: string, isStopWithSavePoint: boolean): Promise<unknown> {
  return fetchJson("stop-job", { json: { jobId, isStopWithSavePoint } });
}
