import articles from "./articles.json";
import { load } from "./model/index.js";

const [query, results, status] = ["query", "results", "status"].map((id) => document.getElementById(id));
const model = await load();
const vectors = await model.embed(articles);

function show(ranking) {
  results.replaceChildren();
  for (const { text, similarity } of ranking) {
    const bar = Object.assign(document.createElement("progress"), { value: similarity });
    results.appendChild(document.createElement("li")).append(bar, text);
  }
}

query.addEventListener("input", async () => {
  const start = performance.now();
  const wanted = await model.embed(query.value);
  const ranking = vectors.map((vector, index) => ({
    text: articles[index],
    similarity: vector.reduce((sum, value, i) => sum + value * wanted[i], 0),
  }));
  show(ranking.sort((a, b) => b.similarity - a.similarity));
  status.textContent = `Searched on ${model.backend} in ${Math.round(performance.now() - start)} ms.`;
});

show(articles.map((text) => ({ text, similarity: 0 })));
query.disabled = false;
status.textContent = `Ready, on ${model.backend}.`;
