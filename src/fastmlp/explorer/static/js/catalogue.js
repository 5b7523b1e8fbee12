// The models and data that the server has for this tab.

import { ask } from "./line.js";

export const catalogue = {};

export const refreshCatalogue = async () => Object.assign(catalogue, await ask("catalogue"));

export async function packed(file) {
  if (file.size > catalogue.most_upload_bytes) {
    throw new Error(`${file.name} passes the limit of ${catalogue.most_upload_bytes >> 20} MB for uploads.`);
  }
  const address = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result) });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
  return { name: file.name, content: address.split(",")[1] ?? "" };
}

export const modelOptions = (wanted = () => true) =>
  catalogue.models.filter(wanted).map(({ key, label }) => [key, label]);
