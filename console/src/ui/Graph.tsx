import dagre from "@dagrejs/dagre";
import { Controls, type Edge, Handle, MarkerType, type Node, type NodeProps, Position, ReactFlow } from "@xyflow/react";
import { type ReactNode, useMemo } from "react";
import { useIsNarrow, useWidth } from "../lib/hooks";

export interface GraphNode {
  id: string;
  width: number;
  height: number;
  content: ReactNode;
}

export interface GraphEdge {
  from: string;
  to: string;
  label?: string;
  /** Classes of the style sheet. */
  look?: string;
}

type Shape = [nodes: [id: string, width: number, height: number][], edges: [from: string, to: string, room: number][]];
type Box = Node<{ content: ReactNode }>;

const LABEL_WIDTH_PER_LETTER = 6;

function layOut([nodes, edges]: Shape, isVertical: boolean) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: isVertical ? "TB" : "LR", nodesep: 20, ranksep: 36 });
  for (const [id, width, height] of nodes) graph.setNode(id, { width, height });
  for (const [from, to, room] of edges) graph.setEdge(from, to, { width: room, height: 10, labelpos: "c" });
  dagre.layout(graph);
  const corners = nodes.map(([id, width, height]) => {
    const { x, y } = graph.node(id) as { x: number; y: number };
    return { x: x - width / 2, y: y - height / 2 };
  });
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  return { corners, width, height };
}

function useLayout(shape: string, isVertical: boolean) {
  return useMemo(() => layOut(JSON.parse(shape) as Shape, isVertical), [shape, isVertical]);
}

function BoxNode({ data, sourcePosition = Position.Right, targetPosition = Position.Left }: NodeProps<Box>): ReactNode {
  return (
    <>
      <Handle type="target" position={targetPosition} isConnectable={false} />
      {data.content}
      <Handle type="source" position={sourcePosition} isConnectable={false} />
    </>
  );
}

const NODE_TYPES = { box: BoxNode };
/** The zoom buttons have the foot to themselves. */
const MARGINS = { x: 12, top: 16, bottom: 44 };
const FIT = {
  maxZoom: 1,
  padding: { x: `${MARGINS.x}px`, top: `${MARGINS.top}px`, bottom: `${MARGINS.bottom}px` },
} as const;
const MOST_HEIGHT = 680;

interface Props {
  label: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
  leastHeight?: number;
}

/** It is laid out again only when its shape changes, and not with each new figure. */
export function Graph({ label, nodes, edges, leastHeight = 160 }: Props): ReactNode {
  const isVertical = useIsNarrow();
  const [holder, room] = useWidth();
  // The libraries put ids into selectors and object keys, where users' names would not be safe.
  const ids = new Map(nodes.map(({ id }, index) => [id, `n${index}`]));
  const idOf = (id: string) => ids.get(id) ?? "";
  const shape = JSON.stringify([
    nodes.map(({ id, width, height }) => [idOf(id), width, height]),
    edges.map(({ from, to, label = "" }) => [idOf(from), idOf(to), label.length * LABEL_WIDTH_PER_LETTER]),
  ] satisfies Shape);
  const layout = useLayout(shape, isVertical);
  const boxes = nodes.map(({ id, width, height, content }, index): Box => ({
    id: idOf(id),
    type: "box",
    position: layout.corners[index] ?? { x: 0, y: 0 },
    width,
    height,
    measured: { width, height },
    sourcePosition: isVertical ? Position.Bottom : Position.Right,
    targetPosition: isVertical ? Position.Top : Position.Left,
    data: { content },
  }));
  const arrows = edges.map(({ from, to, label: words, look }, index): Edge => ({
    id: `e${index}`,
    source: idOf(from),
    target: idOf(to),
    label: words,
    className: look,
    domAttributes: { "aria-hidden": true },
    markerEnd: { type: MarkerType.ArrowClosed, color: "var(--edge)", width: 14, height: 14 },
  }));
  const zoom = Math.min(1, (room - 2 * MARGINS.x) / layout.width);
  const height = Math.min(Math.max(layout.height * zoom + MARGINS.top + MARGINS.bottom, leastHeight), MOST_HEIGHT);
  return (
    <div ref={holder} className="graph" style={{ height }}>
      {room > 0 && (
        <ReactFlow
          key={`${shape}${isVertical}${room}`}
          aria-label={label}
          nodes={boxes}
          edges={arrows}
          nodeTypes={NODE_TYPES}
          fitView
          fitViewOptions={FIT}
          minZoom={0.1}
          nodesDraggable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          elementsSelectable={false}
          zoomOnScroll={false}
          zoomOnDoubleClick={false}
          preventScrolling={false}
          disableKeyboardA11y
        >
          <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
        </ReactFlow>
      )}
    </div>
  );
}
