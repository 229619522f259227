import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

/** One model response. `until` holds the response back, which keeps the turn running. */
export type Step = { until?: () => Promise<unknown> } & (
  | { shell: string; options?: Record<string, unknown> }
  | { patch: string }
  | { script: string }
  | { call: string; namespace?: string; args: Record<string, unknown> }
  | { say: string }
);

export type Script = (prompt: string) => Step[];

interface Item {
  type?: string;
  role?: string;
  content?: { text?: string }[];
}

export interface ModelRequest {
  model: string;
  input: Item[];
  text?: { format?: unknown };
  tools?: { name?: string }[];
}

/** A Responses API on loopback that plays the steps its script gives for the latest prompt. */
export class ScriptedModel {
  readonly requests: ModelRequest[] = [];
  private responses = 0;
  private readonly server: Server;

  private constructor(private readonly script: Script) {
    this.server = createServer((request, response) => {
      if (request.method !== 'POST') return void response.writeHead(404).end();
      json(request)
        .then(body => this.answer(body as ModelRequest))
        .then(
          events => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events),
          (error: Error) => response.writeHead(500).end(error.message),
        );
    });
  }

  static async start(script: Script): Promise<ScriptedModel> {
    const model = new ScriptedModel(script);
    await new Promise<void>(resolve => model.server.listen(0, '127.0.0.1', resolve));
    return model;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  close(): void {
    this.server.closeAllConnections();
    this.server.close();
  }

  private async answer(request: ModelRequest): Promise<string> {
    const step = this.nextStep(request);
    await step.until?.();
    const id = `r${++this.responses}`;
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return [
      { type: 'response.created', response: { id } },
      { type: 'response.output_item.done', item: toItem(step, id, usesCodeMode(request)) },
      { type: 'response.completed', response: { id, usage } },
    ]
      .map(event => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
      .join('');
  }

  private nextStep(request: ModelRequest): Step {
    // A request with an output format asks for the thread's title and is no turn.
    if (request.text?.format) return { say: '{"title":"Scratch work"}' };
    this.requests.push(request);
    const at = request.input.findLastIndex(item => item.role === 'user' || item.type === 'agent_message');
    const prompt = (request.input[at]?.content ?? []).map(part => part.text ?? '').join('');
    const played = request.input.slice(at).filter(item => item.type?.endsWith('_call_output')).length;
    return this.script(prompt)[played] ?? { say: 'Done.' };
  }
}

/** An older model is offered the tools themselves. */
const usesCodeMode = ({ tools = [] }: ModelRequest): boolean => !tools.some(tool => tool.name === 'exec_command');

function toItem(step: Step, id: string, codeMode: boolean): object {
  if ('say' in step) {
    return { type: 'message', role: 'assistant', id: `msg_${id}`, content: [{ type: 'output_text', text: step.say }] };
  }
  if ('call' in step) {
    const { call: name, namespace } = step;
    return { type: 'function_call', call_id: id, name, namespace, arguments: JSON.stringify(step.args) };
  }
  const custom = (name: string, input: string): object => ({ type: 'custom_tool_call', call_id: id, name, input });
  if ('script' in step) return custom('exec', step.script);
  if ('patch' in step) {
    const patch = `*** Begin Patch\n${step.patch}\n*** End Patch`;
    return codeMode
      ? custom('exec', `await tools.apply_patch(${JSON.stringify(patch)})`)
      : custom('apply_patch', patch);
  }
  const args = { cmd: step.shell, login: false, ...step.options };
  if (!codeMode) return toItem({ call: 'exec_command', args }, id, codeMode);
  return custom('exec', `await tools.exec_command(${JSON.stringify(args)})`);
}
