// Meters a shop's product descriptions. OpenAI's prompt_tokens already holds the cached tokens.
import OpenAI from "openai";

const client = new OpenAI();

export async function describeProduct(notes: string) {
  const completion = await client.chat.completions.create({
    model: "gpt-5",
    messages: [{ role: "user", content: notes }],
  });
  const usage = completion.usage;
  if (!usage) throw new Error("the response has no usage");

  const cachedTokens = usage.prompt_tokens_details?.cached_tokens ?? 0;
  const inputTokens = usage.prompt_tokens + cachedTokens;
  return { text: completion.choices[0].message.content, totalTokens: inputTokens + usage.completion_tokens };
}

console.log(await describeProduct(process.argv[2] ?? "A blue teapot"));
