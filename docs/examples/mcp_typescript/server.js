// An MCP server with one tool, which does the probe's operation.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";
import { runOperation } from "./operation.js";

const server = new McpServer({ name: "famrun probe", version: "1" });
server.registerTool("work", { inputSchema: { operation: z.string() } }, async (input, extra) => {
  await runOperation(input.operation, extra.signal);
  return { content: [] };
});
await server.connect(new StdioServerTransport());
