// The models and data that the server has for this tab.

import { ask } from "./connection.js";

export const catalog = {};

export const refreshCatalog = async () => Object.assign(catalog, await ask("catalog"));

export async function packed(file) {
  if (file.size > catalog.max_upload_bytes) {
    throw new Error(`${file.name} passes the limit of ${catalog.max_upload_bytes >> 20} MB for uploads.`);
  }
  const address = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
  return { name: file.name, content: address.split(",")[1] ?? "" };
}

/** The models that the view of this name can show, as options. */
export const modelOptions = (view) =>
  catalog.models.filter(({ views }) => views.includes(view)).map(({ key, label }) => [key, label]);
